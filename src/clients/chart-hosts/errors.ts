import { UserError } from '../../model/problem.ts';

/** The host wants a login, or another one. The message has the fact alone, since the next step depends on who asks. */
export class AccessError extends UserError {}

/** The host does not have that chart or version, as far as it tells. */
export class MissingError extends UserError {}
