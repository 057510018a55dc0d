"""The colors and layout that all plotly figures share."""

import plotly.graph_objects as go

BLUE = "#1f6fb2"
GREY = "#a3abb5"
ORANGE = "#d9730d"
PURPLE = "#7a4fb5"


def create_figure(x_title: str = "", y_title: str = "", height: int = 380) -> go.Figure:
    """Create an empty figure, `height` pixels tall."""
    axis = {"gridcolor": "#e8ebef", "zeroline": False, "automargin": True}
    return go.Figure(
        layout={
            "template": "none",
            "height": height,
            "margin": {"l": 50, "r": 12, "t": 12, "b": 44},
            "font": {"family": "system-ui, sans-serif", "size": 12},
            "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom", "x": 0},
            "xaxis": {**axis, "title": x_title},
            "yaxis": {**axis, "title": y_title},
        }
    )
