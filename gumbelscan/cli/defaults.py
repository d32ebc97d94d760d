import click


@click.command()
def command() -> None:
    """Print every setting with its default and what it does, as a config to edit.

    \b
    Example:
      gumbelscan defaults > scanner.yaml
    """
    from gumbelscan.config.files import defaults_yaml

    click.echo(defaults_yaml(), nl=False)
