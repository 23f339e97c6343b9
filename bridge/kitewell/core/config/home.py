"""Where everything lies in the home folder. The CLI imports this at every start, so it stays light."""

import os
from pathlib import Path


class ProjectPaths:
    def __init__(self, home: "Home", name: str) -> None:
        self.home_state = home.state.resolve()
        self.folder = home.projects / name
        """What the user edits. Relative paths start here, and commands run here."""
        self.state = state = home.project_states / name
        self.database = state / "project.db"
        self.documents = state / "documents"
        self.logs = state / "logs"
        self.scratch = state / "scratch"
        """Emptied at each start."""

    def resolve(self, path: str) -> Path:
        """Resolve a path from the project's files: expand `~`, and start a relative path at the project's folder."""
        return self.folder / os.path.expanduser(path)


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.device_file = root / "device.yaml"
        self.projects = root / "projects"
        self.state = root / "state"
        self.project_states = self.state / "projects"
        self.removed_projects = self.state / "removed"
        self.keys = self.state / "keys"
        self.accounts = self.state / "accounts"
        """The users' password hashes and second factors."""
        self.lock_file = self.state / "bridge.lock"
        self.contact_file = self.state / "bridge.json"
        """Where the running bridge leaves its address and the owner's token."""

    @classmethod
    def locate(cls) -> "Home":
        root = os.environ.get("KITEWELL_HOME")
        if not root:
            from platformdirs import user_data_dir

            root = user_data_dir("kitewell", appauthor=False)
        return cls(Path(root).expanduser().resolve())

    def log_file(self, command: str) -> Path:
        """The log file of `kitewell up` or `kitewell tray`, when it runs with no terminal."""
        return self.state / f"{command}.log"

    def project(self, name: str) -> ProjectPaths:
        return ProjectPaths(self, name)

    def project_names(self) -> list[str]:
        """The projects that have a folder, and those with only their state left, whose hooks still accept requests."""
        folders = [*self.projects.glob("*"), *self.project_states.glob("*")]
        return sorted({folder.name for folder in folders if folder.is_dir() and not folder.name.startswith(".")})
