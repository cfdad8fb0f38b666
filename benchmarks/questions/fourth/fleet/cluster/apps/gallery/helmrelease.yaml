apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: &app gallery
  namespace: photos
spec:
  values:
    controllers:
      main:
        containers:
          app:
            image:
              repository: registry.example.com/gallery
            env:
              CACHE_HOST: cache
              DB_URL: postgresql://gallery@pg-rw.data.svc/gallery
    service:
      main:
        controller: main
        annotations:
          metallb.io/loadBalancerIPs: "${GALLERY_LB}"
    ingress:
      main:
        hosts:
          - host: &host "photos.${BASE_DOMAIN}"
        tls:
          - hosts: [*host]
            secretName: *app
    persistence:
      library:
        type: nfs
        server: "${NFS_SERVER}"
        path: /mnt/pool/photos
