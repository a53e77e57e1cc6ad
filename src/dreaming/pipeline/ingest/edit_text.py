"""Whether a project's traces need the text of the agent's edits.

Only checks look at that text. It is the project's source code, and redacting it is a quarter of the cost of reading.
So it is kept only once there are checks, or a model that will write some. The transcripts are then read again.
"""

from pathlib import Path

from dreaming.ledger import trail
from dreaming.pipeline.env import Env
from dreaming.pipeline.project_checks import has_checks
from dreaming.records.checks import MemoryReading
from dreaming.records.events import Project


def needs_edit_text(env: Env, project: Project) -> bool:
    """Return whether a check may ask what an edit added in this project."""
    if env.settings.model != "local":
        return True
    if project.root and has_checks(Path(project.root)):
        return True
    return any(reading.project == project.key for reading in trail.read(env.db, MemoryReading))
