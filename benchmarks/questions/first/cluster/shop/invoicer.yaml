apiVersion: batch/v1
kind: CronJob
metadata:
  name: invoicer
  namespace: shop
spec:
  schedule: "10 1-5 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: registry.example.com/invoicer:1.1
              command: ["sh", "-c", "invoice --index $SEARCH_ENDPOINT"]
              envFrom:
                - configMapRef:
                    name: shop-settings
              env:
                - name: ORDERS_URL
                  value: https://checkout.shop.svc/orders
              volumeMounts:
                - {name: documents, mountPath: /out}
                - {name: logos, mountPath: /logos}
          volumes:
            - name: documents
              nfs:
                server: 10.40.8.4
                path: /export/shop
            - name: logos
              nfs:
                server: 10.40.8.4
                path: /export/shop/logos
