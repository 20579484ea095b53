import { expect, test } from 'vitest'
import { openWithMock } from './delegating'

test('an entry whose program is missing is listed as such, and not offered', async () => {
  const app = await openWithMock({ entry: { command: 'no-such-agent', description: 'Knows Fortran' } })
  const { configured, known } = await app.call('externalAgents', {})
  expect(configured).toMatchObject([{ name: 'mock', command: 'no-such-agent', path: null }])
  expect(known).toContainEqual(expect.objectContaining({ name: 'gemini', args: ['--acp'] }))
  await expect(app.call('testExternalAgent', { name: 'mock' })).rejects.toThrow('"no-such-agent"')

  const { root } = await app.act([])
  expect((await app.settled(root)).runs).toHaveLength(1)
  expect(app.world.server.requests[0].raw).not.toContain('Knows Fortran')
  expect(await app.call('reply', { run: root })).toContain('was not found')
})

test('the connection test names a working agent and leaves nothing running', async () => {
  const app = await openWithMock()
  expect((await app.call('externalAgents', {})).configured).toMatchObject([{ path: process.execPath }])
  expect(await app.call('testExternalAgent', { name: 'mock' })).toEqual({ title: 'mock', version: '1.2.3' })
  await app.expectAllGone()
})

test.each([
  ['wants a sign-in', { flags: ['--locked'] }, /mock needs you to sign in/],
  ['does not speak the protocol', { flags: ['--mute'], config: { idleTimeoutSeconds: 0.5 } }, /make it speak ACP/],
  ['needs a variable that is not set', { entry: { env: { KEY: '{env:NO_SUCH}' } } }, /NO_SUCH is not set/],
])('the connection test says so when an agent %s', async (_, options, message) => {
  const app = await openWithMock(options)
  await expect(app.call('testExternalAgent', { name: 'mock' })).rejects.toThrow(message)
  await app.expectAllGone()
})
