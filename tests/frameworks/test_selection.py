import pytest

from tare.errors import InputError
from tare.frameworks.adapter import load_adapter
from tare.frameworks.selection import choose_adapters, named_adapter
from tests.frameworks.planted import plant


def names(*arguments, **options):
    return [adapter.name for adapter in choose_adapters(*arguments, **options)]


def test_the_default_field_is_the_four_pins_and_the_floors():
    assert names() == ["autogen", "crewai", "langgraph", "ruflo", "bare", "bare-node"]


def test_only_and_adapter_name_the_whole_field(tmp_path):
    assert names(["ruflo", "ruflo"], [plant(tmp_path, "mine")]) == ["ruflo", "mine"]


def test_all_adds_every_bundled_folder():
    assert {"mastra", "langgraph-latest", *names()} < set(names(everything=True))


def test_two_folders_of_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="two adapters are named 'bare'"):
        choose_adapters(["bare"], [plant(tmp_path, "bare")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("langraph", "did you mean 'langgraph'"),
        ("langgraph@", "exact version"),
        ("langgraph@1 --index-url x", "exact version"),
        ("bare@1.0", "no other release"),
    ],
)
def test_a_faulty_name_says_what_is_wrong(text, cause):
    with pytest.raises(InputError, match=cause):
        named_adapter(text)


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("cavaets = []", "unknown key 'cavaets'; did you mean 'caveats'"),
        ("[release]\nrequire = []", "release: unknown key 'require'; did you mean 'requires'"),
        ("timeout = 'long'", "timeout: Expected `float`"),
        ("python = 'no/such'", "no interpreter at 'no/such'"),
        ("import_paths = ['src']", "'src' is no folder"),
        ("entry = 'other.py'", "needs exactly one other.py"),
        ("packages = [", "not valid TOML"),
        ("\ntimeout\u00a0= 5", r"line 2, column 8\): 'timeout\\xa0= 5'"),
    ],
)
def test_a_faulty_adapter_file_names_its_place_and_cause(tmp_path, toml, cause):
    with pytest.raises(InputError, match=cause):
        load_adapter(plant(tmp_path, "mine", toml=toml))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    folder = plant(tmp_path, "mine")
    (folder / "adapter.toml").write_bytes('\ufeffcaveats = ["é"]\r\n\r\n'.encode())
    assert load_adapter(folder).settings.caveats == ("é",)
