"""A bare git remote, and a teammate with a clone and a data folder of their own."""

import json
import os
import subprocess

from tests.support import VECMORY, git

RULE = "Invoices are numbered per tenant, never globally."
LESSON = "The staging queue drops messages above 256 KB."


class Teammate:
    def __init__(self, project):
        """Makes the project a clone of a new remote."""
        self.remote = project.parent / "remote.git"
        self.clone = project.parent / "teammate"
        self.data = project.parent / "teammate's data"
        git(project.parent, "init", "--bare", "-b", "main", self.remote)
        git(project, "init", "-b", "main")
        git(project, "commit", "--allow-empty", "-m", "Begin")
        git(project, "remote", "add", "origin", self.remote)
        git(project, "push", "origin", "main")
        git(project.parent, "clone", self.remote, self.clone)
        self.data.mkdir()
        (self.data / "models").symlink_to(f"{os.environ['VECMORY_HOME']}/models")

    def run(self, *arguments):
        env = os.environ | {"VECMORY_HOME": str(self.data), "VECMORY_TEAM": "git"}
        command = [*VECMORY, *arguments]
        done = subprocess.run(command, cwd=self.clone, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def teaches(self, text):
        self.run("remember", text, "--kind", "correction")
        self.run("sync")

    def knows(self):
        self.run("sync")
        return [memory["text"] for memory in json.loads(self.run("list", "--json"))]

    def refs(self):
        return git(self.remote, "for-each-ref")

    def take_remote_away(self):
        self.remote.rename(self.remote.with_name("away.git"))

    def bring_remote_back(self):
        self.remote.with_name("away.git").rename(self.remote)
