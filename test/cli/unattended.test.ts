import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { cli, startCli, testWorld } from '../support/cli'
import { call } from '../support/model-server'

test('`run` posts its end and a usage limit to `notify`, through the proxy', async () => {
  const titles = []
  const proxy = createServer((request, response) => {
    titles.push(request.headers.title)
    response.end()
  })
  proxy.on('connect', (_, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    proxy.emit('connection', socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  const world = await testWorld({
    config: { notify: 'http://ntfy.invalid/topic' },
    script: ({ last }) => (last.includes('costly') ? { status: 402 } : 'done'),
  })
  world.env.HTTP_PROXY = `127.0.0.1:${proxy.address().port}`
  await cli(world, ['run', 'cheap'])
  await cli(world, ['run', 'costly'])
  expect(titles).toEqual(['Offshoot: The work is done', 'Offshoot: A usage limit needs you'])
})

test("commands lack Bedrock's secret from the start, and the output of a killed unsaved run is cleared away", async () => {
  const world = await testWorld({
    script: ({ turn }) =>
      turn
        ? { fault: 'hang' }
        : call('bash', { command: 'seq 90000; echo "length $(printenv AWS_SECRET_ACCESS_KEY | wc -c)"' }),
  })
  world.writeConfig({ providers: { local: world.server.provider(), 'amazon-bedrock': {} } })
  Object.assign(world.env, { AWS_SECRET_ACCESS_KEY: 'made-up-secret-8841', AWS_EC2_METADATA_DISABLED: 'true' })
  const running = startCli(world, ['run', '--no-save', '--mode', 'full', 'go'])
  expect((await world.server.until(({ turn }) => turn === 1)).last).toMatch(/length +0/)
  const kept = () => readdirSync(join(world.home, 'outputs'))
  await cli(world, ['list'])
  expect(kept()).toHaveLength(1)
  running.child.kill('SIGKILL')
  await running.done
  await expect.poll(() => cli(world, ['list']).then(kept)).toEqual([])
})
