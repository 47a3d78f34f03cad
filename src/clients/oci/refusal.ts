import { UserError } from '../../model/problem.ts';

/** A registry's 401 or 403. */
export class RefusalError extends UserError {
  /** The message without its next step. */
  readonly fact: string;
  /** Whether the login as such is refused. Otherwise it is one repository, which may just not exist yet. */
  readonly ofLogin: boolean;

  constructor(fact: string, advice: string, ofLogin: boolean) {
    super(`${fact}; ${advice}`);
    this.fact = fact;
    this.ofLogin = ofLogin;
  }
}

export function isDenied(thrown: unknown): thrown is RefusalError {
  return thrown instanceof RefusalError && !thrown.ofLogin;
}
