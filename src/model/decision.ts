import type { Operation } from './operation.ts';
import type { Change } from './plan.ts';
import type { Problem } from './problem.ts';

/** What the planner says of one AppChart: what people see, and the writes behind it. */
export interface Decision {
  change: Change;
  operation?: Operation;
  problems?: Problem[];
}
