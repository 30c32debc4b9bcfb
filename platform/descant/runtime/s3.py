"""Opening an s3:// path. The AWS_* variables give the credentials, the region and the endpoint."""

import os
from typing import TYPE_CHECKING

from descant.runtime.errors import DescantError, require_extra

if TYPE_CHECKING:
    from upath import UPath

_PATIENCE = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 2}}


def open_s3(url: str) -> "UPath":
    """The path, once its bucket has answered."""
    require_extra("platform", "s3fs", "upath")
    from botocore.exceptions import BotoCoreError, NoCredentialsError
    from upath import UPath

    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    bucket, _, key = url.removeprefix("s3://").partition("/")
    endpoint = os.environ.get("AWS_ENDPOINT_URL")
    try:
        # Workers write what others must see at once, so listings are never cached.
        root = UPath(f"s3://{bucket}/", endpoint_url=endpoint, use_listings_cache=False, config_kwargs=_PATIENCE)
        root.fs.retries = 2
        root.fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1)
    except NoCredentialsError:
        raise DescantError(
            f"{url} needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or, "
            "for an instance role, AWS_EC2_METADATA_DISABLED=false."
        ) from None
    except FileNotFoundError:
        raise DescantError(f"{url}: there is no bucket '{bucket}'. Create it, or check AWS_ENDPOINT_URL.") from None
    except (BotoCoreError, OSError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise DescantError(f"{url} can't be reached ({reason}). Check it, AWS_ENDPOINT_URL and the keys.") from None
    return root / key.strip("/")
