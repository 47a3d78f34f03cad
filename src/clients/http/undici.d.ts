// undici's index also loads fetch, WebSocket, caches and mocks, and takes four times as long as the pool alone.
declare module 'undici/lib/dispatcher/pool.js' {
  export { Pool as default } from 'undici';
}
