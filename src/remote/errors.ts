import { UserError } from '../model/problem.ts';

/** The host answered, and has no such chart or version to give. */
export class VersionNotFoundError extends UserError {}

/** The host wants a login, or another one. The message has the fact alone, since the next step depends on who asks. */
export class AccessError extends UserError {}
