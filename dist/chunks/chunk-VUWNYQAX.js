import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
function withFiles(chart,files){let changed=new Map(chart.files);for(let[path,content]of files)content===void 0?changed.delete(path):changed.set(path,typeof content=="string"?Buffer.from(content):content);return{...chart,files:changed}}export{withFiles};
