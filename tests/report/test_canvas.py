from xml.etree import ElementTree

import pandas as pd
from matplotlib.figure import Figure

from ccpipe.report.figures.canvas import save
from ccpipe.report.figures.lettering import fitted


def test_any_name_of_a_file_leaves_a_figure_valid(tmp_path):
    figure = Figure()
    figure.suptitle(fitted("a\x01b\x1b<&\udce9\uffff", 3))
    save(figure, pd.DataFrame({"x": [1]}), tmp_path / "figure")
    assert "a?b?<&??" in ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()
