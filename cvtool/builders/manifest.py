"""What builds take from the manifest."""

from cvtool.downloads.manifest import MANIFEST, home, licences, users_build

__all__ = ["MANIFEST", "home", "licences", "users_build"]
