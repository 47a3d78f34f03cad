import type { Operation } from './operation.ts';
import type { Change } from './plan.ts';
import type { Problem } from './problem.ts';
import type { Inquiry } from './review.ts';

/** What the planner says of one AppChart: what people see, the writes behind it, and what it still has to know. */
export interface Decision {
  change: Change;
  operation?: Operation;
  inquiry?: Inquiry;
  problems?: Problem[];
}
