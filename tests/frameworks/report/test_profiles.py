from tare.frameworks.profiling.records import PackageShare, TimeProfile, shares
from tare.frameworks.report.profiles import profile_section, profile_table
from tare.frameworks.result import Row
from tare.reporting import to_markdown


def row(profile):
    return Row(framework="mine", mode="A", status="ok", profile=profile)


def test_small_shares_are_summed_and_not_dropped():
    many = shares({"big": 82, **{f"p{n}": 2 for n in range(9)}})
    body = profile_table(
        row(TimeProfile(many, (PackageShare("a", 99.6), PackageShare("b", 0.4))))
    ).rows
    assert body[:3] == [[" 82% big", "100% a"], ["  2% p0", " <1% b"], ["  2% p1", ""]]
    assert body[8:] == [["  4% in 2 others", ""]]


def test_a_package_name_stays_text():
    odd = (PackageShare("<b>|__x__", 100),)
    page = to_markdown("", profile_section([row(TimeProfile(odd, odd))]))
    *_, sentence, table = page.split("\n\n")
    assert r"&lt;b&gt;|\_\_x\_\_" in sentence
    assert r"&lt;b&gt;\|\_\_x\_\_" in table


def test_a_failed_pass_gives_its_reason_and_no_table():
    *_, last = profile_section([row(TimeProfile(reason="the process ended"))])
    assert last.text == "mine: no profile: the process ended"


def test_a_result_without_profiles_has_no_section():
    assert list(profile_section([row(None)])) == []
