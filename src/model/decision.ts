import type { SourceChart } from './chart.ts';
import type { Change } from './plan.ts';
import type { Problem } from './problem.ts';
import type { Put, Removal } from './target.ts';

interface Guards {
  name: string;
  /** The apps that the plan reckoned with. Any other that has come to use the AppChart stops the operation. */
  knownUsers?: string[];
}

/** The writes behind one change. They hold `spec.values`, so they are kept out of the plan that is printed. */
export type Operation =
  | (Guards & { kind: 'put'; put: Omit<Put, 'chart'>; chart?: SourceChart })
  /** `successor` is the new version of a versioned AppChart, which has to be in place first. */
  | (Guards & { kind: 'remove'; removal: Removal; successor?: string });

/** What the planner says of one AppChart: what people see, and the writes behind it. */
export interface Decision {
  change: Change;
  operation?: Operation;
  problems?: Problem[];
}
