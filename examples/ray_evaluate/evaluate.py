"""Classifies every image under a folder, spread over a Ray cluster.

The model is compiled once, and its Program travels to the workers as a pickle. An image whose own
folder is named after a class counts towards the accuracy. RAY_ADDRESS names the cluster, on whose
nodes the folder must have the same path; without one, Ray starts on this machine.
"""

import argparse
import sys
from pathlib import Path

import ray
from ray.util import ActorPool

import npuforge

IMAGES_PER_TASK = 16


class Classifier:
    """One for each processor of the cluster, so that weights are packed once and not per task."""

    def __init__(self, program: npuforge.Program) -> None:
        self.session = npuforge.Session(program, threads=1)

    def classify(self, paths: list[Path]) -> list[int | npuforge.InputError]:
        answers: list[int | npuforge.InputError] = []
        for path in paths:
            try:
                scores = self.session.run(self.session.program.read_input(path))[0]
                answers.append(int(scores.argmax()))
            except npuforge.InputError as error:
                answers.append(error)
        return answers


def classify(program: npuforge.Program, paths: list[Path]) -> list[int | npuforge.InputError]:
    tasks = [paths[i : i + IMAGES_PER_TASK] for i in range(0, len(paths), IMAGES_PER_TASK)]
    with ray.init(include_dashboard=False):
        stored = ray.put(program)
        actor = ray.remote(num_cpus=1)(Classifier)
        workers = min(len(tasks), max(1, int(ray.cluster_resources().get("CPU", 0))))
        pool = ActorPool([actor.remote(stored) for _ in range(workers)])
        results = pool.map(lambda worker, task: worker.classify.remote(task), tasks)
        return [answer for result in results for answer in result]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--target", choices=npuforge.targets())
    arguments = parser.parse_args()
    try:
        program = npuforge.compile(arguments.model, arguments.target)
        labels = npuforge.read_labels(arguments.labels)
    except npuforge.Error as error:
        parser.error(str(error))
    if len(labels) != program.outputs[0].shape[-1]:
        parser.error(f"there are {len(labels)} labels, but the output is {program.outputs[0]}")
    folder = arguments.folder.resolve()
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    if not paths:
        parser.error(f"there is no file in {folder}")

    verdicts = []
    for path, answer in zip(paths, classify(program, paths), strict=True):
        if isinstance(answer, npuforge.InputError):
            print(f"skipped {answer}", file=sys.stderr)
            continue
        print(f"{path.relative_to(folder)}: {labels[answer]}")
        if path.parent.name in labels:
            verdicts.append(path.parent.name == labels[answer])
    if verdicts:
        print(f"{sum(verdicts)} of {len(verdicts)} right on {program.target}")


if __name__ == "__main__":
    main()
