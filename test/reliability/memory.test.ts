import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { taskOf, tasks } from '../delegation/stage'
import { startCli, testWorld } from '../support/cli'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { processesOf } from './processes'

const WAVES = 10
const megabytesOf = ({ pid }) => /Rss\w*non:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024

test.runIf(needs.proc)(
  'memory does not follow the output of ten waves of twenty children',
  async () => {
    const afterWave = []
    const script = (request) => {
      if (taskOf(request).startsWith('child')) return request.turn ? 'done' : call('bash', { command: 'cat long.txt' })
      const processes = processesOf(world).filter(({ command }) => /offshoot\.js|host\.js/.test(command))
      afterWave.push(processes.map(megabytesOf).reduce((sum, size) => sum + size))
      return request.turn < WAVES
        ? call('subagent', { tasks: tasks(...Array(20).fill(`child ${request.turn}`)) })
        : 'end'
    }
    const config = { permission: { bash: 'allow' }, subagents: { budgetUsd: 0 } }
    const world = await testWorld({ script, config, files: { 'long.txt': `${'x'.repeat(999)}\n`.repeat(1000) } })
    expect(await startCli(world, ['run', 'go']).done).toMatchObject({ code: 0 })
    // The heaps grow a little before they are collected, but not by the 180 MB that the last nine waves print.
    expect(afterWave.at(-1) - afterWave[1]).toBeLessThan(180)
  },
  120_000,
)
