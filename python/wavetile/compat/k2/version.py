"""What icefall logs about k2's build."""

from wavetile._native import VERSION

__version__ = f"0+wavetile.{VERSION}"
__build_type__ = "wavetile's stand-in"
__git_sha1__ = __git_date__ = ""
