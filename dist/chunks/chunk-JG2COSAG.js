import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{parseServedUrl}from"./chunk-LUZ2YIMV.js";function serverFaultAt({chartServers},{helmChart}){return chartServers?.faults.get(parseServedUrl(helmChart)?.server??"")}var DIRECTORY_TARGET_FILE="chartsync-target.json";export{serverFaultAt,DIRECTORY_TARGET_FILE};
