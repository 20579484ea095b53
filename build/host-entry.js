// Becomes host.js. A static import would be compiled before the cache is on.
import { enableCompileCache, flushCompileCache } from 'node:module'

enableCompileCache()
await import('../src/host/index.ts')
// Node saves the cache only on a clean exit, and a host may be ended by a signal.
flushCompileCache()
