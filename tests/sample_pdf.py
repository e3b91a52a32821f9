"""The source of the sample's PDF. `python tests/sample_pdf.py` writes it again."""

from pathlib import Path

from document_files import pdf

PATH = Path(__file__).parent.parent / "data/demo/wiki/ops/power-outage.pdf"
TITLE = "机房停电预案 Power outage plan"
PAGES = (
    f"""# {TITLE}

本预案说明市电中断以后，机房依靠什么继续供电，以及现场人员按什么顺序
操作。文中的团队、设备和数字都是虚构的。

This plan says what keeps the machine room powered when the mains fail, and
what the people on site do. The team, the equipment and the figures are fictional.""",
    """## 备用电源

市电中断以后，不间断电源可以支撑十五分钟。楼顶的柴油发电机应在九十秒内
自动启动，油箱里的燃料足够满载运转八小时。

每月第一个星期三空载试机，每年带载试机一次。""",
    """## Switching off the racks

If the generator has not started after five minutes, switch off the test racks
first and the storage racks last. Prop the doors open, because the cooling stops.

When the mains return, wait ten minutes, and then switch on one rack at a time.""",
)
CONTENT = pdf(*PAGES, title=TITLE, bookmarks=[("备用电源", 2), ("Switching off the racks", 3)])

if __name__ == "__main__":
    PATH.write_bytes(CONTENT)
