import pytest
from conftest import ROOT

TABLE = "A,B\na,u\nb,v\n"


def test_lists_and_tests_the_devices_and_others_choose_among_them(tallybn):
    devices = tallybn.json("devices")["devices"]
    assert [device["index"] for device in devices] == list(range(len(devices)))
    (default,) = [device for device in devices if device["default"]]
    assert (default["self_test"], default["skipped"], default["fault"]) == ("passed", None, None)

    selectors = (default["index"], default["type"], default["name"][1:])
    for flags in [(), *(("--device", selector) for selector in selectors)]:
        assert tallybn.json("count", "-", "A", *flags, input=TABLE)["device"] == default["name"]

    text = tallybn("devices", "--device", default["index"]).stdout
    assert f"{default['index']}  {default['name']} (default)\n" in text
    assert "self-test passed" in text


def test_all_devices_learn_the_network_that_one_does(tallybn):
    two = {"POCL_DEVICES": "pthread basic"}
    arguments = ("learn", ROOT / "docs/example/commute.csv", "--score", "bdeu", "--bootstrap", 5)
    one, several = (tallybn.json(*arguments, "--device", d, env=two) for d in ("cpu", "all"))
    assert " + " in several["device"]
    for field in ("score", "arcs", "strengths"):
        assert several[field] == one[field]


def test_an_unknown_device_is_named(tallybn):
    assert "abacus" in tallybn.fails("count", "-", "A", "--device", "abacus", input=TABLE)


@pytest.mark.parametrize("command", ["devices", "count - A", "score - --all 1 --json"])
def test_with_no_driver_the_message_says_what_to_install(tallybn, tmp_path, command):
    no_driver = {"OCL_ICD_VENDORS": f"{tmp_path}/", "OCL_ICD_FILENAMES": ""}
    assert "pocl" in tallybn.fails(*command.split(), input=TABLE, env=no_driver).lower()


def test_a_pocl_that_cannot_make_its_cache_is_not_called_missing(tallybn, tmp_path):
    platforms = {device["platform"] for device in tallybn.json("devices")["devices"]}
    if platforms != {"Portable Computing Language"}:
        pytest.skip("PoCL is not the only driver")
    (tmp_path / "file").touch()
    blocked = {"POCL_CACHE_DIR": f"{tmp_path}/file/cache"}
    assert "POCL_CACHE_DIR" in tallybn.fails("count", "-", "A", input=TABLE, env=blocked)
