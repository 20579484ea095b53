import { readdirSync, readFileSync } from 'node:fs'
import { now } from './figures'

const SAMPLE_MS = 100
const MS_PER_TICK = 10

/** A process may end at any moment. */
function orNothing(read) {
  try {
    return read()
  } catch {
    return undefined
  }
}

const proc = (path) => orNothing(() => readFileSync(`/proc/${path}`, 'utf8')) ?? ''

function treeOf(pid) {
  const threads = orNothing(() => readdirSync(`/proc/${pid}/task`)) ?? []
  const children = threads.flatMap((thread) => proc(`${pid}/task/${thread}/children`).match(/\d+/g) ?? [])
  return [pid, ...children.flatMap(treeOf)]
}

const sumOverTree = (pid, measure) => treeOf(pid).reduce((sum, each) => sum + (measure(each) || 0), 0)

/** The CPU milliseconds of a process and all below it. */
export const cpuOf = (pid) =>
  sumOverTree(pid, (each) => {
    const [user, system] = proc(`${each}/stat`).replace(/.*\) /s, '').split(' ').slice(11)
    return (Number(user) + Number(system)) * MS_PER_TICK
  })

/** Samples the MiB of a process and all below it, counting shared pages once, until the result is called. */
export function watchMemory(pid) {
  const samples = []
  const kibOf = (each) => Number(proc(`${each}/smaps_rollup`).match(/^Pss:\s+(\d+)/m)?.[1])
  const timer = setInterval(() => samples.push({ at: now(), mib: sumOverTree(pid, kibOf) / 1024 }), SAMPLE_MS)
  return () => {
    clearInterval(timer)
    return samples
  }
}

export const peakOf = (samples) => Math.max(...samples.map(({ mib }) => mib))
