"""The Dockerfile, built and run by buildah. A bare Debian with Python stands in for its base, so nothing is pulled."""

import json
import os
import re
import shutil
from pathlib import Path

from tests.deploy.support import DEPLOY, ROOT, run
from tests.downloads import fetched
from tests.kafka.broker import free_port

DOCKERFILE = DEPLOY / "Dockerfile"
_CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")


def debian():
    """The folder of a minimal Debian 12 with Python 3.11, made on first use."""

    def fetch(folder):
        run("debootstrap", "--variant=minbase", "--include=python3-venv,ca-certificates", "bookworm", folder)
        shutil.rmtree(folder / "var/cache/apt")

    return fetched("debian-12", fetch)


class Image:
    def __init__(self, folder):
        self.port = free_port()
        self.cache = folder / "cache"
        """Mounted where the image has its volume."""
        self._buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/images", f"--runroot={folder}/run"]
        self._add_base()
        self.buildah(
            "build", "--isolation=chroot", "--pull-never", "--format=docker", "-f", DOCKERFILE, "-t", "ours", ROOT
        )
        self.config = json.loads(self.buildah("inspect", "--type=image", "ours"))["Docker"]["config"]
        self._container = self.buildah("from", "--pull-never", "ours").strip()
        self.root = Path(self.buildah("mount", self._container).strip())
        (volume,) = self.config["Volumes"]
        shutil.copytree(self.root / volume.lstrip("/"), self.cache)  # As an engine fills a new volume.
        self._mount = f"--volume={self.cache}:{volume}"

    def buildah(self, *arguments):
        return run(*self._buildah, *arguments)

    def command(self, *arguments, options=()):
        """The command that runs a program in the container. That shares our network, so it gets a free port."""
        listen = f"--env=STREAMMINE_LISTEN=127.0.0.1:{self.port}"
        start = [*self._buildah, "run", "--isolation=chroot", self._mount, listen, *options]
        return [*start, self._container, "--", *arguments]

    def _add_base(self):
        """It trusts what this machine trusts, and asks the same package index."""
        (name,) = set(re.findall(r"^FROM (\S+)", DOCKERFILE.read_text(), re.MULTILINE))
        base = self.buildah("from", "scratch").strip()
        self.buildah("copy", base, debian(), "/")
        self.buildah("copy", base, _CERTIFICATES, _CERTIFICATES)
        variables = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "PIP_CERT": _CERTIFICATES}
        variables |= {name: os.environ[name] for name in ["PIP_INDEX_URL"] if name in os.environ}
        self.buildah("config", *(f"--env={name}={value}" for name, value in variables.items()), base)
        self.buildah("commit", "--rm", base, name)
