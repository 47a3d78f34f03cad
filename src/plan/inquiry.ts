import type { Inquiry } from '../model/review.ts';
import type { Proposal } from './proposal.ts';

/** What the review has to find out before the safety rules can judge a proposal. */
export function inquiryFor({ declared, live, use, location, changesChart, changesRendering }: Proposal): Inquiry {
  return {
    declared,
    spec: location.spec,
    live,
    filesAgainst: location.filesAgainst,
    sameChart: !changesChart && !location.push,
    checkContract: location.push,
    probe: !declared.chart && (!live || changesChart),
    apps: live && changesRendering ? use.apps : [],
  };
}
