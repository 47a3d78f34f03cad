import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{plain}from"./chunk-GIIYYJS4.js";var ACTIVE_WORD=/[@#$*_~[\]\\]|:.|www\.|gh-\d|^--\w/i,WORD=/[^\s("'](?:\S*[^\s.,;:)"'])?/g,LONG_BACKTICK_RUN=/`{16}(?=`)/g;function oneLine(text){return plain(text).replace(/\s+/g," ").trim()}function entities(text){return text.replace(/[&<>|`]/g,character=>`&#${character.charCodeAt(0)};`)}function code(text){return oneLine(text).replace(/([`|]+)|[^`|]+/g,(part,between)=>between?entities(part):`\`${part}\``)}function prose(text){return oneLine(text).replace(WORD,word=>ACTIVE_WORD.test(word)?code(
word):entities(word)).replace(/^(\d*)([-+=.)])/,"$1\\$2")}function htmlCode(text){return`<code>${entities(oneLine(text))}</code>`}function diffBlock(diff){let body=plain(diff).replace(LONG_BACKTICK_RUN,"$&\u200B"),longestRun=(body.match(/`+/g)??[]).reduce((longest,run)=>Math.max(longest,run.length),2),fence="`".repeat(longestRun+1);return`${fence}diff
${body}
${fence}`}function paragraphs(...parts){return parts.filter(Boolean).join(`

`)}export{code,prose,htmlCode,diffBlock,paragraphs};
