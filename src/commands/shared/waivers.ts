// An option that waives a safety rule is easily left in chartsync.yaml after the change that needed it. So each plan in
// which it makes a difference says so, as a risk.

import type { Desired } from '../../model/desired.ts';
import { type Decision, needsRender, type ReviewRequest } from '../../model/planner.ts';
import { type Problem, warning, withWayOut } from '../../model/problem.ts';
import type { Installation } from '../../model/target.ts';
import { listSome } from '../../model/wording.ts';
import { chooseSource } from '../../observe/sources.ts';
import { withDefaults } from '../../options/parse.ts';
import { OPTION_LIST, type OptionKey, type Options } from '../../options/table.ts';

interface PlanningState {
  desired: Desired;
  installation: Installation;
  requests: readonly ReviewRequest[];
  decisions: readonly Decision[];
  /** Decides again, on the same reviews. */
  decideUnder(options: Options): Decision[];
}

/** What each lets through, in words that go before the AppCharts' names. */
const WAIVERS = {
  noRender: 'nothing was rendered or checked for the change to',
  offline: 'an external chart was not fetched or checked for the change to',
  allowBreaking: 'a change that breaks deploys is not blocked for',
  overwrite: 'a published version gets other content for',
  adopt: 'this run takes over',
  maxDeletes: 'more deletions than usual go ahead, those of',
  allowEmpty: 'a scan that found nothing deletes',
} satisfies Partial<Record<OptionKey, string>>;

function namesWritten(decisions: readonly Decision[]): string[] {
  return decisions.filter(({ operation }) => operation).map(({ change }) => change.name);
}

/** The AppCharts whose write would have been checked further, or not been made, without the option. */
function findAffected(key: keyof typeof WAIVERS, options: Options, planning: PlanningState): string[] {
  const { desired, installation, requests, decisions, decideUnder } = planning;
  const written = namesWritten(decisions);
  const without = { ...options, [key]: withDefaults()[key] };
  if (written.length === 0 || options[key] === without[key]) return [];
  const writtenIf = (test: (request: ReviewRequest) => boolean) =>
    requests.flatMap((request) =>
      test(request) && written.includes(request.declared.name) ? request.declared.name : [],
    );
  switch (key) {
    case 'noRender':
      return writtenIf(needsRender);
    case 'offline':
      return writtenIf((request) => {
        const { declared, spec, live, apps } = request;
        const external = [
          !declared.chart && needsRender(request) && spec,
          !live?.marks?.digest && apps.length > 0 && live?.spec,
        ];
        return external.some((location) => location && chooseSource(installation, without, location) === 'host');
      });
    case 'allowEmpty':
      return desired.appCharts.length === 0 ? written : [];
    default: {
      const writtenAnyway = new Set(namesWritten(decideUnder(without)));
      return written.filter((name) => !writtenAnyway.has(name));
    }
  }
}

export function findWaiverRisks(options: Options, planning: PlanningState): Problem[] {
  return OPTION_LIST.flatMap(({ key, name }) => {
    const place = options.fromFile?.[key];
    if (!place || !Object.hasOwn(WAIVERS, key)) return [];
    const waiver = key as keyof typeof WAIVERS;
    const names = findAffected(waiver, options, planning);
    const fact = `${place.file} sets ${name}, so ${WAIVERS[waiver]} ${listSome(names)}`;
    return names.length > 0
      ? [warning('risk', withWayOut(fact, 'if that was meant for one change, remove the line'), place)]
      : [];
  });
}
