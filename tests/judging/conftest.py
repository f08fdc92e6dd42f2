from contextlib import ExitStack, closing

import pytest

from agent.judging.measurer import Measurer
from agent.project.location import Location
from agent.project.project import Project
from tests.support import projects


@pytest.fixture
def measurer(tmp_path):
    """Makes a repository of `files` and opens it. Without files, opens it again, as a later command would."""

    def make(files=None, **options):
        make.repository = projects.Project(tmp_path, files)
        location = Location(make.repository.folder)
        project = stack.enter_context(closing(Project(location, location.goal())))
        return Measurer(project, project.goal.tracks["main"], **options)

    with ExitStack() as stack:
        yield make
