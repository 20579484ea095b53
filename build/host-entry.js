// Becomes host.js. A static import would be compiled before the cache is on.
import { enableCompileCache } from 'node:module'

enableCompileCache()
await import('../src/host/index.ts')
