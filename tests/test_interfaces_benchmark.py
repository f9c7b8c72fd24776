from typer.main import get_command

from benchmarks import operations
from benchmarks.interfaces import Timing, outgrows
from eventlens import Collection
from eventlens.cli.commands import app
from eventlens.evaluate.simulator import simulate


def test_no_command_goes_untimed(tmp_path):
    store = Collection(tmp_path / "store")
    store.add(simulate(1500).items)
    about = operations.Subject.of(store, 0)
    every = [
        *operations.questions(store, about, tmp_path),
        *operations.surveys(store, tmp_path),
        *operations.changes(store, about, tmp_path),
        *operations.on_sample(store, 200, tmp_path),
        *operations.DEMONSTRATIONS,
    ]
    timed = [operation.command for operation in every if operation.command]
    commands = get_command(app).commands
    # The routes stand for `serve`, and `benchmarks.published` times `publish`.
    assert set(commands) - {words[0] for words in timed} == {"serve", "publish"}
    assert set(commands["edit"].commands) == {words[1] for words in timed if words[0] == "edit"}


def test_growth_is_judged_by_the_job():
    def grows(before, after, reads_all):
        return outgrows(Timing(0, before, reads_all), Timing(0, after, reads_all))

    assert grows(0.1, 1, reads_all=False) and not grows(0.1, 1, reads_all=True)
    assert grows(0.1, 3, reads_all=True)
    assert not grows(0.001, 0.02, reads_all=False)
