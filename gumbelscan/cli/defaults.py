import click

from gumbelscan.config.presets import PRESETS


@click.command()
@click.argument("preset", type=click.Choice(list(PRESETS)), required=False)
def command(preset: str | None) -> None:
    """Print every setting with its default and what it does, or else a preset, as a config to edit.

    \b
    Examples:
      gumbelscan defaults > scanner.yaml
      gumbelscan defaults pig-loin > our-protocol.yaml
    """
    from gumbelscan.config.files import defaults_yaml

    click.echo(PRESETS[preset].read_text(encoding="utf-8") if preset else defaults_yaml(), nl=False)
