"""The automatic classifier on the tables in DATA/tables, each a NAME.csv.gz."""

import warnings

from joblib import Parallel, delayed

from benchmarks.common import argument_parser
from benchmarks.tables import accuracy, intervals, shares, suspects

PARTS = {"accuracy": accuracy, "shares": shares, "intervals": intervals, "suspects": suspects}


def quietly(run, *arguments):
    warnings.simplefilter("ignore")
    return run(*arguments)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--first-seed", type=int, default=0, help="the defaults were chosen on seeds from 1000")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.draws)
    for part in map(PARTS.get, options.parts):
        jobs = [delayed(quietly)(part.run, options.data, *job, seed) for job in part.jobs() for seed in seeds]
        part.report([row for rows in Parallel(options.jobs)(jobs) for row in rows])


if __name__ == "__main__":
    main()
