"""Where the models that come with the package lie. Asking does not load the learner."""

from pathlib import Path

from gumbelscan.config.settings import READY_MADE


def model_path(given: str | Path) -> Path:
    """The file of a model, which for a ready-made one lies in the package."""
    path = Path(given)
    return Path(__file__).with_name(f"{path}.model") if path in READY_MADE and not path.is_file() else path
