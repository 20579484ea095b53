// Through the CLI, from its start to its first request, with and without 500 agent files.
import { writeFiles } from '../support/world'
import { median, REPEATS, repeat, report } from './harness/figures'
import { historyWriter } from './harness/history'
import { inScene, startCli } from './harness/scene'

const { words } = historyWriter()
const agentFiles = Object.fromEntries(
  Array.from({ length: 500 }, (_, index) => [
    `.claude/agents/team-${index % 10}/expert-${index}.md`,
    `---\nname: expert-${index}\ndescription: ${words(50)}\ntools: Read, Grep, Bash\n---\n\n${words(800)}\n`,
  ]),
)

async function firstRequest(scene) {
  const cue = await scene.cue()
  const { began, done } = startCli(scene, 'run', cue.text)
  await done
  const [{ at, bytes }] = await cue.requests()
  return { time: at - began, bytes }
}

await inScene((bare) =>
  inScene(async (full) => {
    writeFiles(full.userHome, agentFiles)
    const listed = JSON.parse(await startCli(full, 'agents', '--json').done)
    if (listed.length < 500) throw new Error(`Only ${listed.length} agents loaded`)
    const pair = async () => [await firstRequest(bare), await firstRequest(full)]
    await pair()
    const pairs = await repeat(pair, 2 * REPEATS)
    const of = (side, name) => median(pairs.map((requests) => requests[side][name]))
    report('CLI start to first request', of(0, 'time'), 'ms')
    report('500 agents installed: added to start-up', of(1, 'time') - of(0, 'time'), 'ms', 50)
    report('500 agents installed: added to a request', (of(1, 'bytes') - of(0, 'bytes')) / 1000, 'KB', 6)
  }),
)
