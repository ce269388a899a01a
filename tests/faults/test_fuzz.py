from tests.faults.fuzzing import Fuzzer


def test_a_seeded_run(tmp_path):
    fuzzer = Fuzzer(tmp_path, seed=1)
    for _ in range(300):
        check, arguments = fuzzer.next_case()
        check(*arguments)
