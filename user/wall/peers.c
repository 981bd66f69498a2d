#include "wall/peers.h"

#include <arpa/inet.h>
#include <string.h>

#define MAPPED_IPV4_OFFSET 12

/* An abstract name begins with a NUL, and may have more. `ss` too shows them as "@". */
static char *path_text(const struct peer *peer)
{
    size_t length = peer->length < PEER_ADDRESS_SIZE ? peer->length : PEER_ADDRESS_SIZE;
    if (!length)
        return NULL;
    char *text = memcpy(xcalloc(length + 1, 1), peer->address, length);
    bool is_abstract = !text[0];
    for (size_t i = 0; is_abstract && i < length; i++)
        if (!text[i])
            text[i] = '@';
    return text;
}

char *peer_text(const struct peer *peer)
{
    if (peer->family == PEER_UNIX)
        return path_text(peer);
    char host[INET6_ADDRSTRLEN];
    struct in6_addr address;
    memcpy(&address, peer->address, sizeof(address));
    unsigned port = ntohs(peer->port);
    if (peer->family == PEER_IPV6 && !IN6_IS_ADDR_V4MAPPED(&address))
        return xasprintf("[%s]:%u", inet_ntop(AF_INET6, &address, host, sizeof(host)), port);
    const uint8_t *bytes = address.s6_addr + (peer->family == PEER_IPV6 ? MAPPED_IPV4_OFFSET : 0);
    return xasprintf("%s:%u", inet_ntop(AF_INET, bytes, host, sizeof(host)), port);
}

void peers_take_record(peer_names *names, struct profile *profile, const struct peer_record *record)
{
    AUTO_FREE char *text = peer_text(&record->peer);
    uint32_t string = profile_string(profile, text);
    if (string)
        map_put_number(names, record->id, string);
}
