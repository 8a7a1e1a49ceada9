"""From the fused luma to the picture that is shown: its colours and its layout."""

from streamfuse.compose.colour import colourise
from streamfuse.compose.heat import HeatPicture
from streamfuse.compose.layout import picture_in_picture, side_by_side
from streamfuse.config.streams import ViewSettings
from streamfuse.frame import Frame

__all__ = ["HeatPicture", "arranged", "colourise", "shows_heat"]


def shows_heat(view: ViewSettings) -> bool:
    return view.colour in ("tint", "palette")


def arranged(picture: Frame, thermal: Frame | None, visible: Frame, layout: str) -> Frame:
    """The fused picture with its sources, if the layout shows them."""
    if layout == "fused":
        return picture
    arrange = side_by_side if layout == "side-by-side" else picture_in_picture
    return arrange(picture, thermal, visible)
