import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
var EVIDENCE_LEVELS=["samples","cluster","releases","dry-run"];function reaches(level,wanted){return EVIDENCE_LEVELS.indexOf(level)>=EVIDENCE_LEVELS.indexOf(wanted)}var SAMPLES_ONLY={level:"samples"};export{EVIDENCE_LEVELS,reaches,SAMPLES_ONLY};
