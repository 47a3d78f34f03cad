import type { Inquiry } from '../model/review.ts';
import type { Proposal } from './proposal.ts';

/** What the review has to find out before the safety rules can judge a proposal. */
export function inquiryFor(proposal: Proposal): Inquiry {
  const { declared, live, use, location, changesChart, changesValues, changesSettings, changesRendering } = proposal;
  return {
    declared,
    spec: location.spec,
    live,
    filesAgainst: location.filesAgainst,
    sameChart: !changesChart && !location.push,
    checkContract: location.push || !live || changesChart || changesValues || changesSettings,
    probe: !declared.chart && (!live || changesChart),
    apps: live && changesRendering ? use.apps : [],
  };
}
