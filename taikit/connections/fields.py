"""What the requests about connections and connectors share."""

from typing import Annotated

from msgspec import Meta

from taikit.core.fields import Argument, Name, Shaped

Address = Annotated[str, Meta(max_length=2048), Shaped(r"https?://[!-\[\]-~]+", "an http:// or https:// address")]
SecretText = Annotated[str, Meta(min_length=1, max_length=16_384)]
Toolkit = Annotated[Name, Argument("The source's name.", metavar="SOURCE")]
