import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
var DIRECTORY_TARGET_FILE="chartsync-target.json";export{DIRECTORY_TARGET_FILE};
