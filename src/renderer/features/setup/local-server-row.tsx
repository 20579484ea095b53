import { useState } from 'react'
import type { ModelsView } from '../../../protocol/api/setup'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { Row } from '../../ui/rows'
import { readAddress } from './address'

/** `saved` is the address that it was last connected at. Nothing is contacted until the person asks. */
export function LocalServerRow({ server, saved }: { server: ModelsView['localServers'][number]; saved?: string }) {
  const [baseUrl, setBaseUrl] = useState(saved ?? server.baseUrl)
  const [found, setFound] = useState<number>()
  const connect = useAction(async () => {
    setFound(undefined)
    setFound((await engine.call('addLocalServer', { id: server.id, baseUrl: readAddress(baseUrl) })).length)
  })
  const news = connect.pending ? 'Connecting…' : found !== undefined && `Found ${plural(found, 'model')}.`

  return (
    <form aria-label={server.name} onSubmit={connect.run}>
      <Row title={server.name} description={news} error={connect.error}>
        <input
          aria-label={`Address of ${server.name}`}
          value={baseUrl}
          onChange={(event) => setBaseUrl(event.target.value)}
          className="field w-52"
        />
        <Button type="submit" className="w-[74px]">
          {saved ? 'Refresh' : 'Connect'}
        </Button>
      </Row>
    </form>
  )
}
