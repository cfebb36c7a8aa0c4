"""A job stays far inside GitHub's limit of 1,000 requests an hour."""

import subprocess

from harness.workbench import git, numbered


def test_a_sparse_checkout_long_after_the_last_record(hosted, bench, github):
    github.has_earlier_records = False
    for n in range(5000):
        bench.write(f"docs/{n % 50}/{n}.md", str(n))
    bench.write("bot.sh", "echo ok")
    bench.setup(numbered(5), {"type": "command", "command": "sh bot.sh"})
    assert hosted.run(hosted.push_to_main()).result["recorded"]
    commit = "commit refs/heads/main\ncommitter t <t@example.com> {} +0000\ndata 0\n"
    start = commit.format(2 * 10**9) + "from refs/heads/main^0\n"
    commits = start + "".join(commit.format(2 * 10**9 + n) for n in range(1, 500))
    subprocess.run(["git", "-C", github.bare, "fast-import"], input=commits.encode(), check=True)
    hosted.start_branch()
    bench.write("bot.sh", "echo no")
    job = hosted.pull_request(1)
    git(job.workspace, "sparse-checkout", "set", "--cone")
    assert not (job.workspace / "docs").exists()
    github.seen.clear()
    ran = hosted.run(job)
    assert (ran.code, ran.category("general")["base_pass_rate"]) == (1, 1)
    assert len(github.seen) < 60
