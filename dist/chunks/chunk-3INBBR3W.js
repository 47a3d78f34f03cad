import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
var READ_NOT_ANSWERED="chartsync could not read this";export{READ_NOT_ANSWERED};
