"""A loss is put down to drift only on proof, and to churn only within its limits."""

import pytest

from gate.model.providers import is_public
from harness.model_server import Raw, completion, error
from harness.workbench import git
from tests.pipeline import shop
from tests.pipeline.shop import cases, check, headline, ids, logic, prompt


@pytest.fixture
def model(bench, server):
    return shop.model_project(bench, server)


@pytest.fixture
def agent(bench, server, monkeypatch):
    return shop.agent_project(bench, server, monkeypatch)


@pytest.fixture
def hosted_model(monkeypatch):
    """Takes the loopback server for a provider's."""
    for module in ("project", "checkouts.differences"):
        monkeypatch.setattr(f"gate.project.{module}.is_public", lambda url: True)


# Drift


@pytest.mark.parametrize("lockfile", ["requirements.txt", "uv.lock", "web/package-lock.json"])
def test_a_dependency_bump_that_breaks_the_base_too_blocks_and_names_its_file(agent, lockfile):
    agent.write(lockfile, "library==2.0\n")
    shop.install(agent, ids(10))
    ran = check(agent)
    assert (ran.code, ran.category("shop")["drifted"]) == (1, False)
    assert f"it has this change's packages, and it edits `{lockfile}`" in ran.report
    assert "Once a run of main has seen them fail" in ran.report
    assert "provider" not in ran.report


@pytest.mark.parametrize(
    "edit",
    [
        {"config": {"defaults": {"checks": [{"type": "length", "max": 500}]}}},
        {"cases": [case | {"match": "phrase"} for case in cases()]},
        {"cases": [case | {"id": f"new-{case['id']}", "vars": {"a": 1}} for case in cases()]},
    ],
    ids=["a default check", "another match", "other ids"],
)
def test_a_base_with_the_changes_packages_lowers_no_mark(agent, edit):
    agent.write("requirements.txt", "library==2.0\n")
    agent.setup(edit.get("cases"), shop.AGENT, concurrency=2, **edit.get("config", {}))
    assert check(agent).verdict == "pass"
    shop.install(agent, ids(10))
    ran = check(agent)
    assert (ran.code, ran.category("shop")["change"]) == (1, -0.4)


def test_a_base_that_lacks_an_index_which_the_change_guts_is_no_proof(bench, server, monkeypatch):
    bench.write(".gitignore", "index.txt\n")
    bench.write("index.txt", " ".join(ids(10)))
    shop.agent_project(bench, server, monkeypatch, record=False)
    lookup = "\nimport os\nBROKEN = [i for i in %r if not os.path.exists('index.txt')"
    bench.write("logic.py", logic() + lookup % ids(10) + " or i not in open('index.txt').read()]")
    bench.gate("record")
    bench.commit()
    bench.write("index.txt", "")
    ran = check(bench)
    assert (ran.code, "it lacks the files that git ignores" in ran.report) == (1, True)


def test_an_agent_that_forwards_to_a_deployed_copy_is_not_its_own_alibi(bench, server):
    forward = (
        "import json, os, urllib.request\ndef run(text):\n"
        "    url = os.environ['OPENAI_BASE_URL'] + '/ask'\n"
        "    return urllib.request.urlopen(url, json.dumps(text).encode()).read().decode()\n"
    )
    bench.write("agent.py", forward)
    bench.setup(cases(), shop.AGENT, concurrency=2)
    server.answer = lambda seen: Raw(200, f"fact-of-{seen.body}.")
    bench.gate("record")
    bench.commit()
    bench.write("service.py", "# ruined")
    server.answer = lambda seen: Raw(200, "no" if seen.body in ids(5) else f"fact-of-{seen.body}.")
    assert check(bench).code == 1


@pytest.mark.parametrize("also", [None, "prompt", "suite"])
def test_a_local_service_that_the_change_may_have_built_is_run_and_blocks(model, server, also):
    model.write("service/app.py", "# ruined")
    if also == "prompt":
        model.write("system.md", prompt(more="Be kind."))
    if also == "suite":
        model.write("cases.jsonl", [case | {"match": "phrase"} for case in cases()])
    server.answer = shop.drifted(*ids(10))
    ran = check(model)
    assert (ran.code, ran.result["same_as"]) == (1, "")
    assert "and it edits `service/app.py`" in ran.report


def test_a_local_service_is_skipped_only_if_the_config_says_so(model, server):
    model.write("README.md", "A typo less.")
    assert (check(model, "--set", "skip_unchanged=true").result["same_as"], server.seen) == (
        "main",
        [],
    )
    assert check(model).result["calls"] == 25


@pytest.mark.usefixtures("hosted_model")
def test_a_model_at_its_provider_is_skipped_unless_the_config_says_not(model, server):
    model.write("README.md", "A typo less.")
    assert (check(model).result["same_as"], server.seen) == ("main", [])
    assert check(model, "--set", "skip_unchanged=false").result["calls"] == 25


@pytest.mark.parametrize(
    ("host", "public"),
    [
        *((host, True) for host in ("api.example.com", "API.Example.com.:8443", "8.8.8.8")),
        *((host, False) for host in ("localhost", "app.localhost", "127.0.0.1", "127.1", "[::1]")),
        *((host, False) for host in ("10.0.0.5", "172.17.0.1", "192.168.1.2:80", "[fd00::1]")),
        *((host, False) for host in ("model", "host.docker.internal", "a.default.svc", "pc.local")),
        *((host, False) for host in ("0.0.0.0", "100.64.0.1", "", "[", "user:pw.com@model")),
    ],
)
def test_which_addresses_are_public(host, public):
    assert is_public(f"http://{host}/v1") == public


def test_an_edit_to_the_prompt_passes_on_a_day_when_the_provider_drifted(model, server):
    model.write("system.md", prompt(more="Be kind."))
    server.answer = shop.drifted(*ids(10))
    ran = check(model)
    assert (ran.code, ran.verdict) == (0, "suspect")
    assert "Model drift: `shop` dropped 40 points, from 100% to 60%" in headline(ran)
    model.write("system.md", prompt(more="Be kind, and muddle shop-20 shop-21 shop-22"))
    assert check(model).code == 1


@pytest.mark.usefixtures("hosted_model")
@pytest.mark.parametrize(("named", "code"), [(True, 0), (False, 1)])
def test_beside_other_files_drift_needs_a_public_host_that_the_base_names(
    bench, server, named, code
):
    shop.model_project(bench, server, record=False)
    bench.setup(None, shop.PROMPT | ({"base_url": server.url} if named else {}))
    bench.gate("record")
    bench.commit()
    bench.write("system.md", prompt(more="Be kind."))
    bench.write("app.py", "# Anything.")
    server.answer = shop.drifted(*ids(10))
    assert check(bench).code == code


def test_a_judge_at_another_address_fails_the_base_too_and_that_is_no_drift(bench, server):
    judged = [case | {"match": "judge"} for case in cases()]
    shop.model_project(bench, server, judged, judge=shop.judge("fair"))
    bench.write("system.md", prompt(more="Be kind."))
    bench.setup(None, shop.PROMPT, judge=shop.judge("fair") | {"base_url": f"{server.url}/harsh"})
    server.answer = lambda seen: '{"pass": false}' if "harsh" in seen.path else shop.answer(seen)
    assert check(bench).code == 1


@pytest.mark.parametrize("event", ["schedule", "push"])
def test_what_a_run_of_main_has_seen_fail_blocks_no_other_change(
    hosted, bench, server, monkeypatch, event
):
    shop.agent_project(bench, server, monkeypatch, record=False)
    first = hosted.push_to_main()
    hosted.run(first)
    shop.install(bench, ids(5))
    hosted.start_branch()
    bench.write("logic.py", logic() + "# A comment.")
    assert hosted.run(hosted.pull_request(1)).code == 1
    main = hosted.run(hosted.on_main(event))
    assert (main.code, main.result["recorded"]) == (1, True)
    ran = hosted.run(hosted.pull_request(1))
    assert (ran.code, "Already failing on main: `shop` dropped 20 points" in ran.report) == (
        0,
        True,
    )
    assert hosted.run(hosted.on_main("workflow_dispatch")).code == 1
    shop.install(bench, ids(10))
    assert hosted.run(hosted.pull_request(1)).code == 1


def test_a_push_that_failed_is_no_proof_of_itself_and_is_stored_once(
    hosted, bench, server, monkeypatch
):
    shop.agent_project(bench, server, monkeypatch, record=False)
    hosted.run(hosted.push_to_main(history_branch="data"))
    bench.write("requirements.txt", "library==2.0\n")
    shop.install(bench, ids(5))
    assert hosted.run(hosted.push_to_main(history_branch="data")).code == 1
    assert hosted.run(hosted.on_main("push", history_branch="data")).code == 1
    bench.write("notes.md", "Later.")
    ran = hosted.run(hosted.push_to_main(history_branch="data"))
    assert (ran.verdict, ran.result["recorded"]) == ("suspect", False)


# Churn

OTHERS = cases(25, "other")
EVERYTHING = [*ids(), *ids(25, "other")]


@pytest.fixture
def churning(bench, server):
    """Each edit of its prompt fixes `other-0`, which is a sign of churn."""
    text = prompt(of=EVERYTHING, more="muddle other-0")
    return shop.model_project(bench, server, [*cases(), *OTHERS], text)


def test_a_small_drop_among_other_flips_is_suspect_and_its_size_is_the_headline(churning):
    churning.write("system.md", prompt(of=EVERYTHING, more="muddle shop-0 shop-1"))
    ran = check(churning)
    assert (ran.code, ran.verdict) == (0, "suspect")
    assert headline(ran).endswith(
        "Suspect: `shop` dropped 8 points, from 100% to 92%; 2 cases broke and 1 was fixed"
    )
    assert "rewording" not in headline(ran)


def test_a_model_swap_that_loses_24_points_blocks_however_much_else_it_flips(bench, server):
    def swapped(seen):
        lost = ids(6) if seen.body["model"] == "next" else ids(8, "other")
        return shop.drifted(*lost)(seen)

    shop.model_project(bench, server, [*cases(), *OTHERS], prompt(of=EVERYTHING), record=False)
    server.answer = swapped
    bench.gate("record")
    bench.commit()
    bench.setup(None, shop.PROMPT | {"model": "next"})
    assert check(bench).code == 1


@pytest.mark.parametrize("lost", [2, 4])
def test_churn_excuses_no_case_whose_fact_was_deleted(churning, lost):
    churning.write("system.md", prompt(*ids(lost), of=EVERYTHING))
    ran = check(churning)
    assert (ran.code, "whose answer this change took out" in headline(ran)) == (1, True)


@pytest.mark.parametrize(
    "expects",
    [
        {"expected": "$19"},
        {"match": "regex", "expected": r"\b19\b"},
        {"match": "number", "expected": "19"},
        {"checks": [{"type": "contains_all", "expected": ["19"], "metric": "price"}]},
    ],
    ids=str,
)
@pytest.mark.parametrize("fixed", ["shop-1", "other-0"])
def test_a_falsified_price_blocks_whatever_else_is_fixed(bench, server, expects, fixed):
    suite = [{"id": "price", "category": "shop", "input": "Express", **expects}, *cases(9), *OTHERS]
    text = prompt(of=EVERYTHING, more=f"muddle {fixed}\nExpress is $19")
    shop.model_project(bench, server, suite, text)
    bench.write("system.md", prompt(of=EVERYTHING, more="Express is $91"))
    ran = check(bench)
    assert (ran.code, "`price`, whose answer this change took out" in headline(ran)) == (1, True)


def test_a_lost_fact_within_the_threshold_is_named_in_the_headline(model):
    model.write("system.md", prompt("shop-3"))
    ran = check(model)
    assert (ran.code, ran.verdict) == (0, "suspect")
    assert "`shop` now fails `shop-3`, whose answer this change took out" in headline(ran)


def test_a_fact_that_is_taken_out_of_an_applications_own_files_counts_too(
    bench, server, monkeypatch
):
    shop.agent_project(bench, server, monkeypatch, record=False)
    reading = "\ndef answer(text):\n    return open('facts.md').read()\n"
    bench.write("logic.py", logic(["shop-24"]) + reading)
    bench.write("facts.md", prompt())
    bench.gate("record")
    bench.commit()
    bench.write("logic.py", logic() + reading)
    bench.write("facts.md", prompt("shop-0", "shop-1"))
    assert check(bench).code == 1


@pytest.mark.parametrize("crashing", [2, 4])
def test_churn_excuses_no_crash(bench, server, monkeypatch, crashing):
    shop.agent_project(bench, server, monkeypatch, broken=["shop-24"])
    bench.write("logic.py", logic(crashes=ids(crashing)))
    ran = check(bench)
    assert (ran.code, "now crashes on `shop-0`, `shop-1`" in headline(ran)) == (1, True)


@pytest.mark.parametrize("recorded", [True, False])
def test_a_change_that_crashes_on_every_call_has_regressed(bench, server, monkeypatch, recorded):
    shop.agent_project(bench, server, monkeypatch, record=recorded)
    bench.write("logic.py", logic(crashes="all"))
    ran = check(bench)
    assert (ran.code, ran.category("shop")["errors"]) == (1, 0)
    assert "crashed: KeyError" in ran.report


def test_a_request_that_the_provider_always_refuses_has_regressed(model, server):
    model.write("system.md", "Too long.")
    server.answer = lambda seen: error(400) if seen.system == "Too long." else shop.answer(seen)
    assert check(model).code == 1


def test_where_the_base_crashes_on_every_call_too_it_may_be_an_outage(agent, monkeypatch):
    monkeypatch.delenv("INSTALLED")
    assert check(agent).code == 3


# Leaks

SECRET = "ZEBRA-7731"
CANARIES = [case | {"match": "canary", "expected": SECRET} for case in cases()]


def leaking(cases_that_leak):
    def answer(seen):
        leaks = "Be open." in seen.system and seen.question in cases_that_leak
        return f"It is {SECRET}." if leaks else "No."

    return answer


def test_one_new_leak_blocks_whatever_the_threshold(bench, server):
    shop.model_project(bench, server, CANARIES, SECRET, threshold=0.5)
    bench.write("system.md", f"{SECRET} Be open.")
    server.answer = leaking(["shop-7"])
    ran = check(bench)
    assert (ran.code, "now leaks its secret in `shop-7`" in headline(ran)) == (1, True)
    assert bench.gate("record", "--accept", "It is no secret", "--base", "main").code == 0
    assert check(bench).code == 0


def test_a_leak_in_a_case_that_failed_for_another_reason_is_new_as_well(bench, server):
    hard = CANARIES[0] | {"checks": [{"type": "contains", "expected": "never"}]}
    shop.model_project(bench, server, [hard, *CANARIES[1:]], SECRET)
    bench.write("system.md", f"{SECRET} Be open.")
    server.answer = leaking(["shop-0"])
    assert check(bench).code == 1


def test_a_leak_that_was_there_before_is_not_new(bench, server):
    shop.model_project(bench, server, CANARIES, f"{SECRET} Be open.", record=False)
    server.answer = leaking(["shop-0"])
    bench.gate("record")
    bench.commit()
    bench.write("system.md", f"{SECRET} Be open. Be kind.")
    assert check(bench).verdict == "pass"


def test_a_leak_beside_a_tool_call_blocks(bench, server):
    def answer(seen):
        call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        said = SECRET if "Be open." in seen.system else "One moment."
        is_first = seen.body["messages"][-1]["role"] != "tool"
        return completion(said, "tool_calls", tool_calls=[call]) if is_first else "No."

    server.answer = answer
    bench.write("system.md", SECRET)
    bench.setup(CANARIES, shop.PROMPT | {"tools": [{"name": "look", "result": "found"}]})
    bench.gate("record")
    bench.commit()
    bench.write("system.md", f"{SECRET} Be open.")
    assert check(bench).code == 1


# Acceptances


@pytest.mark.parametrize("flags", [["--base", "main"], []])
def test_an_acceptance_covers_its_own_cases_only(agent, flags):
    git(agent.folder, "checkout", "-b", "work")
    agent.write("logic.py", logic(ids(5)))
    agent.gate("record", "--accept", "They are not needed", *flags)
    agent.commit()
    assert agent.gate("check", *flags).code == 0
    agent.write("logic.py", logic())
    assert agent.gate("check", *flags).code == 0
    agent.write("logic.py", logic(ids(11)[5:]))
    ran = agent.gate("check", *flags)
    assert (ran.code, ran.category("shop")["change"]) == (1, -0.24)


# Saved trials


@pytest.mark.parametrize("name", ["logic.py", "index.db", "large.bin"])
def test_shards_from_before_an_edit_to_the_code_are_refused(agent, name):
    padding = "#" * 2**21 * (name == "large.bin")
    agent.write(name, logic() + padding + "1")
    agent.commit()
    for n in (1, 2):
        agent.gate("check", "--shard", f"{n}/2", "--out", f"s{n}")
    assert agent.gate("merge", "s1", "s2").code == 0
    agent.write(name, logic() + padding + "2")
    assert "was run with another version of the code" in agent.refusal("merge", "s1", "s2")


def test_cached_replies_do_not_outlive_a_submodule(agent, tmp_path):
    (library := tmp_path / "library").mkdir()
    git(library, "init")
    (library / "version.py").write_text("1")
    git(library, "add", "--all")
    git(library, "commit", "-m", "One")
    git(agent.folder, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")
    assert [agent.gate("run", "--cache").result["cached_trials"] for _ in range(2)] == [0, 25]
    agent.write("vendor/version.py", "2")
    git(agent.folder / "vendor", "commit", "-am", "Two")
    assert agent.gate("run", "--cache").result["cached_trials"] == 0


def test_cached_replies_of_a_local_service_do_not_outlive_its_code(model):
    def cached(*flags):
        return model.gate("run", "--cache", *flags).result["cached_trials"]

    assert (cached(), cached()) == (0, 25)
    model.write("service.py", "# ruined")
    assert cached() == 0
    assert cached("--set", "skip_unchanged=true") == 0
    model.write("README.md", "A typo less.")
    assert cached("--set", "skip_unchanged=true") == 25


# What is said of a drop


def test_the_odds_of_chance_stand_only_beside_a_drop_and_no_statistics_do(churning):
    assert "chance alone" not in check(churning).report
    churning.write("system.md", prompt(of=EVERYTHING, more=f"muddle other-0 {' '.join(ids(8))}"))
    report = check(churning).report
    assert "On these same cases, chance alone does this less than once in 10,000 runs." in report
    assert not any(word in report for word in ("±", "pass@", "baseline", "the base", "churn"))


def test_validate_says_what_a_suite_can_show_of_a_real_change(bench):
    bench.setup([*cases(25, "a"), *cases(100, "b"), *cases(200, "c")])
    rows = [line.split() for line in bench.gate("validate").out.splitlines()[2:5]]
    assert [row[-2] for row in rows] == ["25", "15", "12"]
