openapi: 3.1.0
info: {title: Shop, version: 1}
webhooks:
  orders/create:
    $ref: '#/components/pathItems/Created'
  order.paid:
    post:
      summary: An order was paid.
      deprecated: true
      requestBody:
        content:
          text/plain: {schema: {type: string}}
          application/vnd.shop+json; charset=utf-8:
            schema:
              $schema: https://spec.openapis.org/oas/3.1/dialect/base
              properties:
                $ref: {$ref: '#/components/schemas/Order/properties/total'}
                enum: {const: {$ref: 'elsewhere.yaml'}}
              examples:
                - &paid {at: 2026-03-01, amount: 0x10}
                - {<<: *paid, amount: 9007199254740993}
  ping:
    post: {}
  order.*:
    post: {}
components:
  pathItems:
    Created:
      post:
        description: |
          An order was placed.
        requestBody: {$ref: '#/components/requestBodies/Order'}
  requestBodies:
    Order:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Order'}
          examples:
            small: {$ref: '#/components/examples/Small'}
            wrong: {value: {total: much}}
            far: {externalValue: big.json}
  examples:
    Small: {value: {total: 1.10, items: []}}
  schemas:
    Unused: {$ref: 'other.yaml'}
    Order:
      required: [total]
      properties:
        total: {type: number}
        items: {items: {$ref: '#/components/schemas/Line%20item'}}
        replaces: {$ref: '#/components/schemas/Order'}
    Line item:
      $id: https://shop.example/item
      properties:
        sku: {$ref: '#/$defs/sku'}
        parts: {items: {$ref: '#'}}
      $defs:
        sku: {type: string}
