import multiprocessing

from costmodel.lab.worker import Worker


def test_a_request_after_the_stop_starts_no_new_process(tmp_path):
    before = set(multiprocessing.active_children())
    worker = Worker(str(tmp_path), [])
    assert b"verdict" in worker.ask(b"{}", b"")[0]
    worker.stop()
    assert b"failed" in worker.ask(b"{}", b"")[0]
    assert set(multiprocessing.active_children()) <= before
