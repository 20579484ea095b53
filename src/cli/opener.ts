import { join } from 'node:path'
import { prepareEngine } from '../engine/app/engine'

/** A host's start is the longest part of the way to the first request, so it does not wait for the arguments to be parsed. */
export const { open: openEngine, stopHosts } = prepareEngine({
  env: process.env,
  hostPath: join(import.meta.dirname, 'host.js'),
  warm: ['run', 'resume', 'acp'].includes(process.argv[2] ?? ''),
})
